"""What the tests of the pages share."""

from pathlib import Path

CUSTOMERS = Path(__file__).parents[3] / "examples/customers.csv"
KEY, OTHER_KEY, PREFIX = "anns-secret-key", "bobs-secret-key", "/ml/km"


def customers_job(service, **options):
    return service.run(files={"file": ("customers.csv", CUSTOMERS.read_bytes())}, params=options)


def downloaded(tab, control):
    """The bytes of the file that a click on `control` saves."""
    with tab.expect_download() as saving:
        control.click()
    return Path(saving.value.path()).read_bytes()
