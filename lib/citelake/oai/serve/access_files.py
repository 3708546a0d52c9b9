"""Tells whether an Apache `.htaccess` file leaves its folder open to everyone."""

import re
from pathlib import Path

ACCESS_FILE = ".htaccess"
_MAX_BYTES = 2**20
# Any other directive may keep someone out, so it closes the folder.
_HARMLESS = re.compile(
    r"""(?:Add(?:Type|Charset|DefaultCharset|Encoding|Language|OutputFilter\w*|Description|Icon\w*)
      | DefaultType | ForceType | DirectoryIndex | Options | IndexOptions | HeaderName | ReadmeName
      | ErrorDocument | Header | Expires\w+ | FileETag | SetOutputFilter | ServerSignature
      | php_(?:value|flag) | Rewrite(?:Engine|Base) | </?(?:IfModule|Files|FilesMatch)
      | RewriteCond\s+%\{(?:HTTPS|HTTP_HOST|SERVER_PORT|REQUEST_FILENAME|REQUEST_URI)
      | RewriteRule(?!.*[\[,]\s*(?:F|forbidden|G|gone|(?:R|redirect)=4[0-9]{2})\s*[\],])
    )\b.*
    | Require\s+all\s+granted | Allow\s+from\s+all | Order\s+deny\s*,\s*allow""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOSED_BY_DEFAULT = re.compile(r"Order\s+allow\s*,\s*deny", re.IGNORECASE)


def is_open(folder: Path) -> bool:
    """Raises OSError if the folder's access file cannot be read."""
    file = folder / ACCESS_FILE
    if not file.is_file() or file.stat().st_size > _MAX_BYTES:
        return False
    text = re.sub(r"\\\r?\n", " ", file.read_text("utf-8-sig", errors="replace"))
    lines = [" ".join(line.lower().split()) for line in text.splitlines()]
    # This pair is one of Apache's ways to say "everyone".
    pairs = zip(lines, [*lines[1:], ""], strict=False)
    directives = (
        line
        for line, following in pairs
        if line and line[0] != "#"
        if not (_CLOSED_BY_DEFAULT.fullmatch(line) and following == "allow from all")
    )
    return all(map(_HARMLESS.fullmatch, directives))
