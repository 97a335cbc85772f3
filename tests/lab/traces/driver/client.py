"""A day at the shop. A trace of this program is shop.log.

It needs firebird-driver, a database made by build.sql under the alias `shop`, and the users
ANNA, BRUNO and CARLA, who have the password in ISC_PASSWORD.

    python client.py 127.0.0.1/3050:shop
"""

import os
import sys
import threading
import time
from contextlib import contextmanager
from datetime import date
from decimal import Decimal

from firebird.driver import DatabaseError, Isolation, connect, tpb
from firebird.driver.core import DPB
from firebird.driver.types import DPBItem

WAIT = tpb(Isolation.READ_COMMITTED_RECORD_VERSION)
SNAPSHOT_WAIT = tpb(Isolation.SNAPSHOT)
SNAPSHOT_NO_WAIT = tpb(Isolation.SNAPSHOT, lock_timeout=0)
# This level reads a row only after the transaction that changed it has ended.
WAIT_FOR_NEWEST = tpb(Isolation.READ_COMMITTED_NO_RECORD_VERSION)


def name_the_program(name):
    """The driver has no setting for this, and the trace would show the path of Python."""
    get_buffer = DPB.get_buffer
    item = bytes([DPBItem.PROCESS_NAME, len(name)]) + name
    DPB.get_buffer = lambda self, **options: get_buffer(self, **options) + item


def log_in(user, charset, role=None):
    password = os.environ["ISC_PASSWORD"]
    connection = connect(sys.argv[1], user=user, password=password, role=role, charset=charset)
    connection.main_transaction.default_tpb = WAIT
    return connection


def run(connection, sql, *parameters):
    """Prepares a statement, executes it once, and gives its rows."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def failing_with(words):
    try:
        yield
    except DatabaseError as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"No error said: {words}")


def take_orders(connection, customers):
    """Two statements are prepared once and executed often."""
    with connection.cursor() as cursor:
        place = cursor.prepare("execute procedure place_order(?, ?)")
        add = cursor.prepare("execute procedure add_line(?, ?, ?)")
        for customer in customers:
            (order,) = cursor.execute(place, [customer, date(2025, 3, customer)]).fetchone()
            for product in (customer, customer + 5, customer + 10):
                cursor.execute(add, [order, product, 1 + product % 4])
            connection.commit()
        place.free()
        add.free()


def add_customers(anna, bruno):
    """These are not prepared, and have their values in their text."""
    anna.execute_immediate("insert into customers (id, name, city) values (21, 'Zoë Łuk', 'Gävle')")
    anna.execute_immediate("update customers set city = 'Lyon' where id = 2")
    anna.execute_immediate("update customers set city = 'Graz' where id = 3")
    anna.commit()
    bruno.execute_immediate("insert into customers (id, name, city) values (22, 'Müller', 'Köln')")
    run(bruno, "insert into customers values (?, ?, ?, ?)", 23, 'Café "€"', "Besançon", False)
    assert run(bruno, "select id from customers where city = ?", "Köln") == [(22,)]
    bruno.commit()


def keep_notes(anna, bruno):
    """Rows are written with blobs, and later read and changed."""
    insert = "insert into notes (id, customer_id, title, body, picture) values (?, ?, ?, ?, ?)"
    run(anna, insert, 1, 1, "Delivery", "Ring twice.\nMind the dog.", bytes(range(256)))
    run(anna, insert, 2, 2, "Two\nlines", "Pays in cash.", None)
    run(anna, insert, 3, 3, "Empty", None, None)
    anna.commit()
    assert len(run(bruno, "select id, title, body, picture from notes order by id")) == 3
    run(bruno, "update notes set title = ? where id = ?", "Entrée", 1)
    run(bruno, "update notes set body = ? where id = ?", "Called back.", 3)
    run(bruno, "update notes set body = body || ' Or by card.' where id = 2")
    run(bruno, "select id, char_length(body), octet_length(picture) from notes order by id")
    bruno.commit()


def look_at_the_first_page(connection):
    """The cursor is closed after 50 of 5,000 rows."""
    with connection.cursor() as cursor:
        cursor.execute("select id, customer_id, visited_on, page from visits order by id")
        assert len(cursor.fetchmany(50)) == 50
    connection.commit()


def make_mistakes(anna):
    with failing_with("Customer 13 is blocked."):
        run(anna, "execute procedure place_order(?, ?)", 13, date(2025, 3, 13))
    with failing_with("Only 100 of Product 20 left, but 500 wanted."):
        run(anna, "execute procedure add_line(?, ?, ?)", 1, 20, 500)
    with failing_with("CUSTOMERS_KEY"):
        anna.execute_immediate("insert into customers (id, name, city) values (1, 'Twin', 'Lyon')")
    # This fails when it is prepared.
    with failing_with("no permission"):
        run(anna, "select * from price_audit")
    # This fails when its rows are fetched.
    with failing_with("Column unknown"):
        run(anna, "select label, total from sales_by(?)", "country")
    anna.rollback()


def collide(anna, bruno):
    """Bruno does not wait for Anna's row, fails, and tries again after her commit."""
    take_one = "update products set stock = stock - 1 where id = ?"
    anna.begin(SNAPSHOT_WAIT)
    bruno.begin(SNAPSHOT_NO_WAIT)
    run(anna, take_one, 18)
    with failing_with("update conflicts with concurrent update"):
        run(bruno, take_one, 18)
    bruno.rollback()
    anna.commit()
    run(bruno, take_one, 18)
    bruno.commit()


def wait_in_line(anna, bruno):
    """Bruno waits for Anna's row, and changes it after her commit."""
    take = "update products set stock = stock - ? where id = 19"
    run(anna, take, 2)
    bruno.begin(WAIT_FOR_NEWEST)
    later = threading.Thread(target=lambda: (time.sleep(0.3), anna.commit()))
    later.start()
    run(bruno, take, 3)
    later.join()
    assert run(bruno, "select stock from products where id = 19") == [(95,)]
    bruno.commit()


def change_prices(carla):
    """One transaction goes on after its commits, and takes back a change with a savepoint."""
    set_price = "update products set price = ? where id = ?"
    run(carla, set_price, Decimal("1.99"), 1)
    carla.commit(retaining=True)
    run(carla, set_price, Decimal("2.99"), 2)
    carla.savepoint("before_the_sale")
    run(carla, "update products set price = price / 2")
    carla.rollback(savepoint="before_the_sale")
    carla.commit(retaining=True)
    assert len(run(carla, "select * from price_audit order by product_id")) == 2
    carla.commit()


def restock(carla):
    """Statements run while a cursor is open. FOR UPDATE makes the server send one row at a time."""
    with carla.cursor() as products:
        for (product,) in products.execute("select id from products where id <= 3 for update"):
            run(carla, "select sum(quantity) from order_lines where product_id = ?", product)
            run(carla, "update products set stock = stock + 10 where id = ?", product)
    carla.commit()


def greet_visitors(anna):
    """Statements run inside a cursor that is too long for the server to read ahead to its end."""
    with anna.cursor() as visits:
        visits.execute("select customer_id, page from visits order by id desc")
        for customer, _ in visits.fetchmany(3):
            run(anna, "select name from customers where id = ?", customer)
    anna.commit()


def report(connection, column):
    assert run(connection, "select label, total from sales_by(?)", column)
    run(connection, "select id, branch, due_on, placed_at from orders order by id")
    connection.commit()


def main():
    name_the_program(b"shop-client")
    with (
        log_in("ANNA", "UTF8") as anna,
        log_in("BRUNO", "WIN1252") as bruno,
        log_in("CARLA", "UTF8", role="MANAGER") as carla,
    ):
        take_orders(anna, [1, 2, 3])
        take_orders(bruno, [4, 5])
        add_customers(anna, bruno)
        keep_notes(anna, bruno)
        look_at_the_first_page(carla)
        make_mistakes(anna)
        collide(anna, bruno)
        wait_in_line(anna, bruno)
        change_prices(carla)
        restock(carla)
        greet_visitors(anna)
        report(carla, "city")
        report(bruno, "name")


if __name__ == "__main__":
    main()
