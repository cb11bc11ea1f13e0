import pytest

from driftmeans.tables.identifiers import why_identifier
from tests.uploads import read, records

IDENTIFIERS = """Kundennummer|Kunden-Nr.|KdNr|KUNDENID|Artikelnr|lfd. Nr.|PLZ|klantnummer|kundnr
asiakasnumero|N° client|Numéro de commande|code_client|identifiant|Código cliente|cod_cliente
NroCliente|id_cliente|IDCliente|Número do pedido|CPF|codice cliente|matricola|Nr klienta|Müşteri No
Номер клиента|Код товара|ID клиента|№ п/п|用户ID|客户编号|订单号|學號|顧客番号|商品コード|会員No
고객번호|رقم العميل|Mã khách hàng|cust_no|AcctNbr|EmpNo|Order #|txn_ref|ZIP
Filialnr|Cédula|Číslo zákazníka|Табельный номер|Κωδικός πελάτη|학번|OBJECTID|hhid|ID1|PO Number"""
MEASURES = """Número de pedidos|numero_clienti|num_orders|Number of customers|Anzahl Kunden|Umsatz
nombre de commandes|Количество заказов|收入|信号|年齢|paid|valid|humid|Kundenwert|n|no2|idade|NO
account balance|# of orders|Nr of items|lipid|cap|orders|personal income|contacts|product count"""


def reason(name, values):
    summary = read(records(a=range(0, 3 * len(values), 3), **{name: values})).summary
    return why_identifier(summary.columns[1], summary)


@pytest.mark.parametrize("name", IDENTIFIERS.replace("\n", "|").split("|"))
def test_an_identifier_is_known_by_its_name_in_many_languages(name):
    assert reason(name, [1247, 9313, 1771, 1247])


@pytest.mark.parametrize("name", MEASURES.replace("\n", "|").split("|"))
def test_a_count_or_a_measurement_is_no_identifier(name):
    assert not reason(name, [1247, 9313, 1771, 2294])


@pytest.mark.parametrize("name", ["n", "i", "obs", "Seq", "№", "#", "Lp.", "Rank"])
def test_a_row_counter_is_an_identifier(name):
    assert reason(name, range(1, 11))


def test_a_measurement_that_counts_up_is_none():
    assert not reason("age", range(1, 31))


def test_a_long_row_counter_may_start_anywhere_and_be_out_of_order():
    assert reason("row", [*range(1011, 1031), *range(1001, 1011)])
