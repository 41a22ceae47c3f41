"""Usage calculation classes, each of which says at its URL what it charges for."""

from oslo_config import cfg

from analytics.profile_sources.answer import Answer, Charge
from analytics.profile_sources.charges import calculation_names, decode_factor
from analytics.profile_sources.rest import URL_OPTS, ask_url, listed, name_of, reply_of
from analytics.profile_sources.source import Source, shown
from ceilometer_tiered.core import Field, FieldError
from ceilometer_tiered.core.policy import CHARGED, Profile, Selector, decode_profiles


class UsageClassesSource(Source):
    role = "billing"
    opts = (cfg.ListOpt("urls", default=[], help="The URL of each class."), *URL_OPTS)

    def fetch(self) -> Answer:
        profiles, charges = [], []
        for url in self.required("urls"):
            with reply_of(name_of(url)):
                reply = ask_url(url, self).require_format(1)
                name = f"usage class {shown(reply['name'].text())} ({name_of(url)})"
                for entry in listed(reply["charges"]):
                    charge = _decode_charge(entry, url)
                    flags = {CHARGED: True}
                    if entry["raw_evidence"] and entry["raw_evidence"].boolean():
                        flags["raw_evidence"] = True
                    charges.append(charge)
                    profiles.append(Profile(name, charge.selector, flags))
        return Answer(tuple(profiles), charges=tuple(charges))


def _decode_charge(entry: Field, url: str) -> Charge:
    return Charge(
        _decode_match(entry["match"]),
        entry["calculation"].one_of(calculation_names()) if entry["calculation"] else url,
        entry["unit"].text(""),
        decode_factor(entry["factor"]),
    )


def _decode_match(match: Field) -> Selector:
    """By the rules of a profile's 'match'."""
    try:
        document = Field({"profiles": [{"match": match.value, CHARGED: True}]})
        return decode_profiles(document, [CHARGED])[0].selector
    except FieldError as error:
        match.fail(error.cause, error.remedy)
