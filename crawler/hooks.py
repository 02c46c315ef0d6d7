from annotation.events import periodic
from crawler.services import start_due_crawls

periodic(start_due_crawls)
