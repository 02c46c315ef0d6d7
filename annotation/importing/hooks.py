from annotation import events

events.periodic("annotation.importing.undoing.clear_interrupted")
events.on(events.posts_seen_again, "annotation.importing.sightings.note_sightings")
