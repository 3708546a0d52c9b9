from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="citelake",
    version="0.2.0",
    description="Open scholarly metadata as Delta tables: DOI overlap, domains, citation graph",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    package_dir={"": "lib"},
    packages=find_packages("lib"),
    package_data={"": ["*.json", "*.jinja", "*.xsd", "py.typed"]},
    entry_points={"console_scripts": ["citelake = citelake.cli.main:main"]},
    install_requires=[
        "pyspark>=3.5,<4.3",
        # Each release names the Spark versions that it supports, so pip finds a matching pair.
        "delta-spark>=3.3,<4.5",
        "bibtexparser>=2.1,<3",
        "deltalake>=1.7",
        "filelock>=3.13",
        "ftfy>=6.2",
        "idna>=3.7",
        "isal>=1.7",
        "jellyfish>=1.1",
        "jinja2>=3.1",
        "lxml>=5.3",
        "matplotlib>=3.8",
        "msgspec>=0.19",
        "numpy>=1.26",
        "pandas>=2.2,<3",
        "protego>=0.4",
        "psutil>=5.9",
        "publicsuffixlist>=1.0",
        "pyarrow>=21",
        "pylatexenc>=2.10,<3",
        "python-dotenv>=1.0",
        "rapidfuzz>=3.9",
        "requests>=2.32",
        "rich>=13.7",
        # From this release on, a compressed answer is unpacked no further than it is read.
        "urllib3>=2.6",
        "waitress>=3.0.1",
        "werkzeug>=3.1",
        "zstandard>=0.23",
    ],
    extras_require={
        "dev": [
            *[
                "hypothesis",
                "mypy",
                "pytest",
                "pytest-xdist",
                "ruff",
                "scikit-learn",
                "types-requests",
            ],
            # Independent peers, which the tests hold citelake against.
            *["duckdb", "oai-repo", "oaipmh", "oaipmh-scythe", "polars", "sickle"],
            *["ipython", "playwright"],
        ],
        "notebook": ["jupyterlab"],
        "cluster-test": ["flask", "flask-cors", "moto[s3]"],
        "bench": ["tantivy"],
    },
)
