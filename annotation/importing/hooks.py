from annotation import events

events.periodic("annotation.importing.undoing.clear_interrupted")
