"""openarms-lens-identify: an agent asks where an image appears on the web.

The daemon reads the file and makes the search, so Google's key never enters a seat.
"""

import argparse
import os
import sys

from . import client, paths

_NAME = "openarms-lens-identify"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog=_NAME,
        description="Run by an agent in an OpenArms seat. Sends an image to Google Cloud Vision, and prints "
        "the web pages where it appears and what it may show.",
        epilog="Exit status: 0 for a search, even with no match; 1 for a failure; 2 for wrong usage.",
    )
    parser.add_argument("image", metavar="IMAGE", help="a JPEG, PNG, GIF, WebP, BMP, TIFF or ICO file")
    image = parser.parse_args().image
    if not (key := paths.seat_key()):
        sys.exit(f"{_NAME}: {paths.SEAT_KEY} is not set and no pane is adopted, so this is not a seat.")
    if not os.path.isfile(image):
        sys.exit(f"{_NAME}: {image} is not a file.")
    params = {"key": key, "path": os.path.realpath(image)}
    try:
        reply = client.call("lens.identify", params, patience=client.PATIENCE_SECONDS)
    except client.DaemonError as error:
        sys.exit(f"{_NAME}: {error}")
    # Titles come in every script, whatever the seat's locale is.
    sys.stdout.buffer.write(f"{reply['text']}\n".encode(errors="replace"))
