"""Agents in tmux panes: launching them, typing to them and hearing from them."""
