"""Prints ActionRail's decision on a refund of each charge. The arguments are the rules, then the charges."""

import sys

from actionrail.sdk.config import build_sources, load_config
from actionrail.sdk.pipeline import decide

config = load_config(sys.argv[1])
sources = build_sources(config)
for charge in sys.argv[2:]:
    decision = decide("refund", {"charge_id": charge}, config, sources, {"customer_id": "cus_1"})
    print(charge, decision.outcome, decision.source_health[0]["status"])
