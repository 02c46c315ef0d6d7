"""Talking to an LLM: prompts, requests, replies and batches. Nothing here imports Django."""
