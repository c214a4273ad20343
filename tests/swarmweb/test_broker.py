import threading

import pytest
from kombu import Connection

from swarmweb.broker import Transport


def connect():
    """Were it to poll, it would sleep for an hour."""
    return Connection("memory://", transport=Transport, transport_options={"polling_interval": 3600})


def test_a_waiting_consumer_is_woken_by_each_message():
    def echo():
        with connect() as connection, connection.SimpleBuffer("out") as out, connection.SimpleBuffer("back") as back:
            for _ in range(200):
                back.put(out.get().payload)

    threading.Thread(target=echo, daemon=True).start()
    with connect() as connection, connection.SimpleBuffer("out") as out, connection.SimpleBuffer("back") as back:
        for number in range(200):
            out.put(number)
            assert back.get().payload == number


def test_waiting_on_an_empty_queue_times_out():
    with connect() as connection, connection.SimpleBuffer("empty") as queue, pytest.raises(queue.Empty):
        queue.get(timeout=0.01)
