"""`python -m device` is `veingate`."""

from device.cli.main import main

if __name__ == "__main__":
    main()
