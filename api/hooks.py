from annotation import events
from moderation.events import recorded

events.periodic("api.webhooks.start_senders")
events.on(recorded, "api.webhooks.queue_events")
