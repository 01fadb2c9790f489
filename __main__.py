"""`python -m comfy_wct` is the `wct` command."""

from .headless.cli import main

raise SystemExit(main())
