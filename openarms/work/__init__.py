"""The work on a card's files: worktrees, checks, evidence and merges."""
