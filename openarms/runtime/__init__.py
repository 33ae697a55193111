"""The loop around the reducer: store first, then publish, then act."""
