from annotation import events

events.periodic("crawler.services.start_due_crawls")
