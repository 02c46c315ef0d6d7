from django.db import models

from annotation.models import Post


class SearchText(models.Model):
    """A post's words as `words.words_of` gives them. `search.install_index` puts the full-text index on top."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="+")
    words = models.TextField()
