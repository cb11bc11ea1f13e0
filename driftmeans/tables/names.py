"""What a column's name says about it, and names for columns that lack one."""

import re
import unicodedata
from collections.abc import Container, Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain, count

# Names are matched in lower case, without accents, and with a space between their words.
_ROW_THINGS = (
    "account|case|client|cust|customer|device|employee|invoice|item|member|order|participant"
    "|passenger|patient|person|policy|product|record|respondent|row|sample|serial|session|store"
    "|student|subject|ticket|transaction|user"
)
_THINGS = _ROW_THINGS + (
    "|acct|acc|agent|applicant|application|article|asset|badge|batch|booking|branch|card|claim"
    "|contract|doc|document|emp|household|inv|loan|lot|ord|part|passport|player|prod|receipt|ref"
    "|reference|reg|registration|resp|response|roll|shop|staff|stock|subj|supplier|tracking|trans"
    "|txn|vendor|visitor|object|geo|hh|stu|mem|pat|firm|company|school|site|station|house|listing"
    "|parcel|driver|vehicle|movie|song|track|post|event|job|meter|sensor|unique|encounter|lead"
    "|po|flight|licen[cs]e|membership|admission|id|identification|identity"
)
# The same in German, Dutch, the Nordic languages, French, Spanish, Portuguese, Italian, Polish,
# Czech, Turkish, Indonesian, Vietnamese and Russian. These are stems: any ending may follow.
_FOREIGN_THINGS = (
    "kund|kd|klant|asiakas|auftrag|bestell|rechnung|artikel|mitglied|mitarbeiter|personal|vertrag"
    "|konto|beleg|teilnehmer|client|klient|command|factur|fattur|fatur|faktur|compte|cuenta|conta"
    "|contrat|dossier|produ|prodott|articul|articol|pedido|ordin|orden|usuari|utilisat|utente"
    "|emplead|pacient|patient|pazient|socio|alumn|aluno|etudiant|serie|zamowien|zakazn|musteri"
    "|siparis|urun|hesap|pelanggan|anggota|khach hang|kh|клиент|заказ|договор|счет|товар|пользоват"
    "|сотрудник|пациент|карт|telefon|telephon|телефон|zakaznik|ugyfel|vevo|клієнт|покупател|πελατ"
    "|adherent|abonn|fournisseur|salari|matric|proveedor|fornecedor|fornitor|funcionari|estudiant"
    "|lieferant|medlem|ogrenci|nasabah|mahasiswa|karyawan|sinh vien|nhan vien|pracownik|geo|insee"
    "|barang|cli"
)
_NUMBER_WORDS = "no|nr|nbr|num|number|code|cd|key|ref"
# `número de pedidos` is a count, so after these words only a singular makes an identifier.
_FOREIGN_NUMBER_WORDS = "n|no|nr|nro|num|numero|numer|cislo|nomor|номер|ref|reference"
_FOREIGN_CODE_WORDS = "cod|code|codigo|codice|kod|kode|cle|clave|ma|код|κωδικος"
_OF = "(?:(?:de|del|du|do|da|di|d|de la) )?"
_ID_NAMES = (
    r"(.* )?(id|uid|uuid|guid|pk|sku|isbn|ean|upc|gtin|asin|vin|imei|iban|ssn|mrn|seqn|blz)( \d+)?",
    r"id\d+|i d|ident|identification|bar ?code|npi|duns|cik|permno|gvkey",
    r"(id|ид|identifi(er|ant|cador|cativo|kator)|identyfikator|идентификатор)( .*)?|.* identifier",
    r"(.* )?(cpf|cnpj|dni|nif|siret|siren|pesel|matricul[ae]|matricola|kennung|инн|снилс|артикул)",
    r"cedula|folio|rut|curp|nim|nik|mssv|tckn|огрн|(.* )?(azonosito|tunnus|tunniste)|[pcfo]id",
    "bsn|cvr|nip|regon|ico|partita iva|codice fiscale|лицевои счет|कोड",
    f"(.* )?(({_THINGS}|({_FOREIGN_THINGS})(en|e|s)?)id|id({_THINGS}|{_FOREIGN_THINGS})[eo]?)",
    f"(.* )?({_THINGS}|phone|mobile|tel) ?(code )?({_NUMBER_WORDS})",
    f"(.* )?({_FOREIGN_THINGS})[a-z]{{0,4}} ?(nr|no|numero|numarasi|kodu|code)",
    r"(.* )?(\w*nummer|\w{4,}nr|\w+ номер)|nr crt|ma so|(lfd|lauf\w*) nr|(sl|sr|s) no|(no )?п п",
    f"({_FOREIGN_NUMBER_WORDS}) ?{_OF}({_FOREIGN_THINGS})(|[aeouy]|ia|ione|ur|а|ы|еля)",
    f"({_FOREIGN_CODE_WORDS}) ?{_OF}({_FOREIGN_THINGS})\\w*",
    r"(.* )?(zip|zip ?code|post ?code|postal ?code|pin ?code|plz|postleitzahl|cep|fips)",
    r"(code|codigo|codice) postale?|kod pocztowy|почтовыи индекс",
    # Chinese, Japanese and Korean put no spaces between words.
    r".*(编号|編號|编码|編碼|代码|代碼|序号|序號|[学學工账帐帳卡单單户戶机機证證水]([号號])|号码|號碼|邮编)",
    r".*(番号|コード|識別子|번호|학번|사번|순번|코드|아이디|[\u3040-\u9fff\uac00-\ud7af] no)",
    r"(رقم|معرف|رمز) .*|(المعرف|מזהה|รหัส).*|.* आईडी|מספר (לקוח|זהות|הזמנה)|(ग्राहक|खाता) संख्या",
)
_ALWAYS_ID = re.compile("|".join(_ID_NAMES))
_MAYBE_ID = re.compile(
    f"(?!.* of )(.* )?(no|nr|nbr|key|code|ref)|{_ROW_THINGS}|phone|sno|number"
    "|acct|badge|mobile|tele[fp]h?on[eo]?|kunde|klant|cliente|klient|клиент"
    f"|idx|index|{_FOREIGN_CODE_WORDS}|(?!n$)({_FOREIGN_NUMBER_WORDS})|lp|stt|sira"
)
_COUNTER = re.compile(
    r"[nijk]|nn|obs|observation|seq|sequence|line|entry|count|counter|(row|line|seq) ?(n|index)"
    r"|row|rownum|rn|sn|s n|ind|indice|zeile|ligne|fila|linha|riga|rec|run|trial|serial|ordinal"
    r"|rank|ranking|rang|rk|pos|position|platz|lfd|lauf|sorszam|п п|行|順位|排名"
)
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|level_0|rownames|\.\.\.1")
_TIME = re.compile(
    r"(?!.* to date)(.* )?(date|datetime|timestamp|epoch|dob|birthday|yyyymmdd)( .*)?"
    r"|.* (at|on)|dt .*|(.* )?(born|created|hired|joined|modified|registered|updated)"
    r"|.*(datum|日期|日付|날짜)|(fecha|дата)( .*)?"
)
_AMOUNT = re.compile(
    r"\b(prices?|costs?|fees?|amount|amt|balance|profit|sales|revenue|quantity|qty|units|stock|delay"
    r"|diff|difference|change|growth|return|margin|nps|preis|betrag|menge|prix"
    r"|montant|precio|importe|cantidad|preco|saldo)\b|价格|金额|金額|数量"
)
_VERSION = re.compile(r"(.* )?(version|ver|release|build|firmware|versione|versao|версия)|.*版本")
_WORD_BREAK = re.compile(r"(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_SCRIPT_BREAK = re.compile(r"(?<=[a-z])(?=[\u0400-\uffff])|(?<=[\u0400-\uffff])(?=[a-z])")
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("ı"): "i", ord("°"): "o", ord("#"): " no "}


@lru_cache(maxsize=2**15)
def words(name: str) -> str:
    """Spell `CustomerID` and `customer_id` alike, as `customer id`, and `Nº` as `no`."""
    spaced = unicodedata.normalize("NFKD", _WORD_BREAK.sub(" ", name[:200])).lower()
    plain = _SCRIPT_BREAK.sub(" ", unicodedata.normalize("NFC", spaced.translate(_ACCENTS)))
    return " ".join(re.findall(r"(?:[^\W_]|[\u0900-\u0e7f])+", plain))


def names_an_id(name: str) -> bool:
    return bool(_ALWAYS_ID.fullmatch(words(name)))


@lru_cache(maxsize=2**15)
def may_name_an_id(name: str) -> bool:
    """True also for names that need support from the values, such as `No` or `customer`."""
    return names_an_id(name) or bool(_MAYBE_ID.fullmatch(words(name)))


def names_a_counter(name: str) -> bool:
    """Whether a column of this name, if it holds 1, 2, 3, …, only numbers the rows."""
    return bool(_COUNTER.fullmatch(words(name)))


def names_an_amount(name: str) -> bool:
    """Whether 99, -9 and -500 are ordinary values under this name, as they are among prices."""
    return bool(_AMOUNT.search(words(name)))


def names_a_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name))


def names_a_version(name: str) -> bool:
    return bool(_VERSION.fullmatch(words(name)))


def names_a_time(name: str) -> bool:
    return bool(_TIME.fullmatch(words(name)))


@lru_cache(maxsize=8)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(1, width + 1))


def free_name(name: str, taken: Container[str]) -> str:
    """The first of `name`, `name_2`, `name_3`, … that is not taken."""
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def suggestion(name: str, names: Iterable[str]) -> str:
    by_folded = {known.casefold(): known for known in names}
    nearest = get_close_matches(name[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listed(items: Iterable[str], *, most: int = 12) -> str:
    """Join items for a message, which stays short however wide the table is."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
