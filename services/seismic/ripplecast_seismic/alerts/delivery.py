"""The loops that run beside each seismic worker, so that no delivery waits on it or on another."""

from ripplecast.backend import Backend
from ripplecast.service import Service
from ripplecast_seismic.alerts.collector import Collector
from ripplecast_seismic.alerts.courier import TopicCourier


def delivery_services(backend: Backend) -> list[Service]:
    services = [Collector(backend), TopicCourier(backend)]
    if urls := backend.settings.webhook_urls:
        from ripplecast_seismic.alerts.webhooks import WebhookCourier

        services += [WebhookCourier(backend, name, url) for name, url in urls.items()]
    return services
