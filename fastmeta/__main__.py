"""``python -m fastmeta``."""

from fastmeta.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
