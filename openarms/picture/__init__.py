"""A terminal's screen as a picture. It needs no system font, and Telegram takes it as a photo.

Importing this loads Pillow, so the daemon does it only when a picture is first wanted.
"""

from .canvas import render

__all__ = ["render"]
