"""Sentences that use one word in two senses. They are model-written and model-labelled.

Each word has two sentences for each sense, which make two pairs of one sense and four of different senses.
"""

from itertools import combinations
from typing import NamedTuple

SENTENCES = {
    "bank": {
        "money": (
            "The bank refused to lend us any more.",
            "She opened a savings account at a bank downtown.",
        ),
        "river": (
            "Reeds grow thickly along the muddy bank.",
            "They pulled the canoe up the bank of the stream.",
        ),
    },
    "bat": {
        "animal": ("A bat flew out of the cave at dusk.", "This species of bat feeds on fruit and insects."),
        "sport": ("He swung the bat and missed the ball.", "The player bought a wooden bat before the game."),
    },
    "spring": {
        "season": (
            "The orchard blossoms early in spring.",
            "Last spring was colder than the winter before it.",
        ),
        "coil": (
            "A steel spring pushes the valve shut.",
            "The mechanic replaced a broken spring in the clock.",
        ),
    },
    "plant": {
        "living": (
            "The plant has small white flowers.",
            "Water each plant before its leaves begin to droop.",
        ),
        "factory": (
            "The plant employs two thousand workers.",
            "A new power plant was built outside the city.",
        ),
    },
    "court": {
        "law": ("The court found both men guilty.", "Her lawyer appealed to a higher court in March."),
        "sport": (
            "Rain left the tennis court too wet to play on.",
            "Both teams ran onto the court to warm up.",
        ),
    },
    "match": {
        "contest": (
            "The match ended in a goalless draw.",
            "She won her first match of the tournament easily.",
        ),
        "fire": ("He struck a match and lit the candle.", "A single burning match can start a forest fire."),
    },
    "rock": {
        "stone": (
            "The tunnel was cut through solid rock.",
            "A large rock fell from the cliff onto the road.",
        ),
        "music": ("They formed a rock band at school.", "The album mixes jazz with rock and folk songs."),
    },
    "cell": {
        "biology": (
            "Each cell contains a single nucleus.",
            "The virus enters a cell through its outer membrane.",
        ),
        "prison": ("The guard locked him in his cell.", "She shared a cell with two other prisoners."),
    },
    "star": {
        "sky": ("Two planets orbit this faint star.", "The nearest star is four light years away."),
        "fame": ("The film made her a star overnight.", "A former football star now coaches the children."),
    },
    "party": {
        "politics": (
            "The party lost twenty seats in the election.",
            "He resigned as leader of the ruling party.",
        ),
        "celebration": (
            "We baked a cake for her birthday party.",
            "The party went on with dancing until dawn.",
        ),
    },
    "mouse": {
        "animal": (
            "The cat chased a mouse across the barn.",
            "A field mouse builds its nest from dry grass.",
        ),
        "device": (
            "Click the left button of the mouse twice.",
            "The computer comes with a mouse and keyboard.",
        ),
    },
    "letter": {
        "mail": ("She posted a long letter to her brother.", "The letter arrived in a brown envelope."),
        "alphabet": (
            "Every name begins with a capital letter.",
            "Omega is the last letter of the Greek alphabet.",
        ),
    },
}


class Pair(NamedTuple):
    first: str
    second: str
    same_sense: bool


def pairs(word: str) -> list[Pair]:
    uses = [(sentence, sense) for sense, sentences in SENTENCES[word].items() for sentence in sentences]
    return [Pair(first, second, one == other) for (first, one), (second, other) in combinations(uses, 2)]
