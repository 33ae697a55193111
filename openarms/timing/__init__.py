"""When things happen, worked out from text and a given time. Nothing here reads a clock."""
