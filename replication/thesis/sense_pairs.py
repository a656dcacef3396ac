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
    "bark": {
        "dog": ("The dog gave a loud bark at the stranger.", "We heard the bark of a hound in the night."),
        "tree": (
            "Beetles live under the bark of old pines.",
            "The birch has smooth white bark and thin branches.",
        ),
    },
    "bass": {
        "fish": ("He caught a large bass in the lake.", "The chef grilled sea bass with lemon."),
        "music": ("She plays bass in a jazz quartet.", "The song opens with drums and a heavy bass line."),
    },
    "board": {
        "directors": ("The board voted to dismiss the chairman.", "She joined the board of a large charity."),
        "plank": ("He nailed a wooden board over the window.", "Saw each board to the length of the shelf."),
    },
    "capital": {
        "city": (
            "The government moved the capital to the coast.",
            "Lima is the capital and largest city of Peru.",
        ),
        "money": (
            "The firm raised capital from private investors.",
            "Banks must hold enough capital to cover their losses.",
        ),
    },
    "chest": {
        "body": ("He felt a sharp pain in his chest.", "The doctor listened to her chest as she coughed."),
        "box": (
            "The pirates buried a chest full of gold.",
            "Blankets are kept in an oak chest in the attic.",
        ),
    },
    "club": {
        "society": (
            "She became a member of the chess club.",
            "The club was founded by students and meets weekly.",
        ),
        "weapon": (
            "The giant beat the door down with a club.",
            "Each warrior carried a heavy club and a shield.",
        ),
    },
    "crane": {
        "bird": (
            "A crane waded through the marsh in search of frogs.",
            "The crane migrates south after its chicks can fly.",
        ),
        "machine": (
            "A crane lifted the steel beams onto the roof.",
            "The port uses a giant crane to unload ships.",
        ),
    },
    "fan": {
        "admirer": (
            "He has been a loyal fan of the team for years.",
            "A young fan asked the singer for an autograph.",
        ),
        "machine": ("An electric fan kept the room cool.", "The ceiling fan turned slowly in the heat."),
    },
    "interest": {
        "money": (
            "The loan carries interest of five percent.",
            "They paid interest on the debt every month.",
        ),
        "curiosity": (
            "She showed an early interest in music.",
            "The children soon lost interest in the story.",
        ),
    },
    "key": {
        "lock": ("He turned the key and opened the door.", "I left the spare key under the mat."),
        "music": ("The sonata is written in a minor key.", "The choir sang the last verse in a higher key."),
    },
    "nail": {
        "metal": ("He hammered a nail into the wall.", "A rusty nail stuck out of the fence."),
        "finger": ("She painted each nail bright red.", "The nail on his thumb had grown too long."),
    },
    "organ": {
        "body": (
            "The liver is the largest organ in the abdomen.",
            "Surgeons transplanted the organ within hours.",
        ),
        "music": (
            "She played the organ at the wedding.",
            "The cathedral has an organ with four thousand pipes.",
        ),
    },
    "pupil": {
        "student": ("The teacher praised her youngest pupil.", "He was a pupil at the village school."),
        "eye": (
            "The pupil widens when the light is dim.",
            "Light enters the eye through the pupil and the lens.",
        ),
    },
    "race": {
        "contest": ("She won the race by two seconds.", "Twenty horses started the race on Saturday."),
        "people": (
            "The law forbids discrimination by race or religion.",
            "The census asks about age, sex and race in each household.",
        ),
    },
    "seal": {
        "animal": ("A seal was resting on the ice.", "The grey seal hunts fish in cold coastal waters."),
        "stamp": (
            "The king put his seal on the charter.",
            "She broke the wax seal and unfolded the document.",
        ),
    },
    "sentence": {
        "grammar": ("Every sentence needs a verb.", "She read the first sentence of the essay aloud."),
        "law": ("The judge gave him a sentence of ten years.", "He served his sentence in a federal prison."),
    },
    "tank": {
        "vehicle": ("The tank fired at the enemy lines.", "A soldier drove the tank across the battlefield."),
        "container": (
            "The water tank on the roof is leaking.",
            "We filled the tank with petrol before the trip.",
        ),
    },
    "trunk": {
        "tree": (
            "Moss covered the trunk of the fallen oak.",
            "The tree has a straight trunk and few branches.",
        ),
        "car": (
            "He put the suitcases in the trunk of the car.",
            "The spare tire is in the trunk under a cover.",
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
