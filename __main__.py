"""`python -m digitlab`."""

from cli import main

main()
