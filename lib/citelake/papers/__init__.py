"""Full text: identify and download papers, convert them to TEI, and index both. No JVM."""
