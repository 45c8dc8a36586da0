"""`python -m volsamp` is the command `volsamp`."""

from volsamp.cli import main

main()
