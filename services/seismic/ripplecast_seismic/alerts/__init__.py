"""Alerts: rules, their firing on the scorer's forecasts, and delivery.

scorer -> outbox -> collector -> feed -> the API, and a courier for the topic and for each webhook
"""
