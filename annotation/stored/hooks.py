from annotation import events

events.on(events.posts_erased, "annotation.stored.services.forget")
