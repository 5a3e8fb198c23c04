"""The files that pages are made of, and the policies that let a browser use those and nothing else."""

import base64
import hashlib
from pathlib import Path

_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}

FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir() if path.suffix in _MEDIA_TYPES}


def media_type(name: str) -> str:
    return _MEDIA_TYPES[FILES[name].suffix]


def _joined(*names: str) -> str:
    return "\n".join(FILES[name].read_text("utf-8") for name in names)


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


REPORT_STYLE = _joined("base.css", "report.css", "tree.css")
REPORT_SCRIPT = _joined("folding.js", "sorting.js")

_STRICT = "default-src 'none'; base-uri 'none'; form-action 'none'"
REPORT_POLICY = f"{_STRICT}; img-src data:; style-src {_source(REPORT_STYLE)}; script-src {_source(REPORT_SCRIPT)}"
# The page parses reports, and a browser checks their style against the page's policy even so.
PAGE_POLICY = (
    f"{_STRICT}; img-src 'self' data:; style-src 'self' {_source(REPORT_STYLE)}; script-src 'self'; "
    "connect-src 'self'; frame-ancestors 'none'"
)
