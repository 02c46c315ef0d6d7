"""Keeps track of who else holds an imported post."""

from collections.abc import Sequence

from django.db.models import OuterRef, QuerySet, Subquery

from annotation import sql
from annotation.core.chunks import chunked
from annotation.importing.models import ORIGIN_PREFIX, Sighting
from annotation.models import Post


def note_sightings(origin: str, post_ids: Sequence[int]) -> None:
    for ids in chunked(post_ids):
        sql.execute(
            f"INSERT INTO {Sighting._meta.db_table} (post_id, origin) SELECT id, %s FROM annotation_post"
            f" WHERE origin LIKE %s AND origin != %s AND id IN ({sql.marks(ids)}) ON CONFLICT DO NOTHING",
            [origin, f"{ORIGIN_PREFIX}%", origin, *ids],
        )


def pass_on(posts: QuerySet[Post]) -> None:
    """Each post that has been sighted now counts as brought by whatever sighted it first."""
    first = Sighting.objects.filter(post=OuterRef("pk")).order_by("pk").values("origin")[:1]
    for ids in chunked(list(posts.filter(sightings__isnull=False).values_list("pk", flat=True).distinct())):
        Post.objects.filter(pk__in=ids).update(origin=Subquery(first))
