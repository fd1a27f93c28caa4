"""The installed command, `digitlab`. The wheel nests this folder under that name."""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent))  # as `streamlit run` does, so that `core` is found
    import cli

    cli.main()


if __name__ == "__main__":
    main()
