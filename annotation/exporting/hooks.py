from annotation import events

events.periodic("annotation.exporting.retention.delete_expired_exports")
events.on(events.posts_erased, "annotation.exporting.retention.delete_all_exports")
