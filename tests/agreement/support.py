def hate(posts, codes):
    """A character a post: 0, 1, or - for "not applicable"."""
    return {post: None if code == "-" else {"hate": int(code)} for post, code in zip(posts, codes, strict=False)}
