from django.db.utils import ConnectionHandler
from environ import Env


def test_a_full_pool_answers_the_first_query_after_a_restart(postgresql, django_db_blocker):
    database = Env.db_url_config(postgresql.url("postgres"))
    database |= {"ENGINE": "swarmweb.postgresql", "OPTIONS": {"pool": {"min_size": 10}}}
    connection = ConnectionHandler({"default": database})["default"]
    connection.pool.open(wait=True)

    postgresql.stop()
    postgresql.start()

    try:
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            cursor.execute("SELECT 1")
            assert cursor.fetchone() == (1,)
    finally:
        connection.close()
        connection.close_pool()
