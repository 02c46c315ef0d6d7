"""Invented texts on which a fast number format is calibrated and checked.

They are fixed, so that a model's results never depend on which posts it happened to meet first.
"""

CALIBRATION = (
    "Honestly, who voted for these clowns?! They promised 20% lower taxes and we got NOTHING. Throw them all out.",
    "@anna_k thanks, that's a lovely idea :) see https://example.org/t/1532 #weekend 😂😂",
    "Jag tycker inte att de hör hemma här, men grannarna på vår gata är faktiskt trevliga.",
    "Wat een onzin weer van die lui, ze moeten eens normaal gaan werken in plaats van zeuren...",
    "Vlada spet laže, novinarji pa molčijo. Sramota!",
    "Женщины и мужчины должны иметь равные права.",
    "هذا الكلام غير صحيح 这些人太过分了",
    "lol ok",
    "My sister moved abroad in 2014 , and her children go to a school where nobody cares about religion or race .",
    "shut up you stupid idiot, i hate people like you and i hope you get what you deserve",
)
CHECK = (
    "They are ruining this country and everyone is too scared to say it.",
    "Heeft iemand de wedstrijd gisteren gezien? Wat een doelpunt!",
    "Tack för tipset, ska testa i morgon.",
)
