import csv

import pytest
from tickets import INPUTS, ROWS, as_csv, saved

from wordweft.datasets.tables import ReadOptions, read_labelled, read_texts, source
from wordweft.errors import UserError

SENTENCES = {
    "cp1252": "Die Größe stimmt nicht, „Fuß“ für 40 € zurück. Où est mon colis? ¿Dónde está? Søren på café",
    "mac-roman": "Je n'ai pas reçu le colis commandé en février et la facture était déjà payée à Noël",
    "cp850": "Die Größe stimmt nicht und ich möchte für die Rücksendung keine Gebühr zahlen, schönen Gruß",
    "cp1250": "Příliš dlouho čekám na zásilku a nikdo mi neodpovídá, prosím vraťte mi peníze na účet",
    "iso8859-2": "Przesyłka nie dotarła, proszę o zwrot pieniędzy, bo śledzenie pokazuje błąd już miesiąc",
    "cp1254": "Siparişim hâlâ gelmedi ve kargo şirketi yanlış adrese götürmüş, paramı geri değil mi",
    "cp1251": "Посылка не пришла вовремя, и я прошу вернуть деньги на карту, потому что курьер не отвечает",
    "koi8-r": "Посылка не пришла вовремя, и я прошу вернуть деньги на карту, потому что курьер не отвечает",
    "cp1253": "Το δέμα δεν έφτασε ποτέ και θέλω να μου επιστρέψετε τα χρήματα στην κάρτα μου το συντομότερο",
    "cp1255": "החבילה לא הגיעה בזמן ואני מבקש לקבל את הכסף בחזרה לכרטיס שלי כי השליח לא עונה לטלפון",
    "cp1256": "لم يصل الطرد في الوقت المحدد وأريد استرداد المال إلى بطاقتي لأن شركة التوصيل لا ترد",
    "cp932": "荷物がまだ届いていません。 注文を取り消して、代金をカードに返金してください。",
    "euc-jp": "荷物がまだ届いていません。 注文を取り消して、代金をカードに返金してください。",
    "gb18030": "我的包裹到现在还没有收到， 请把钱退回到我的银行卡， 因为快递公司一直没有人接电话。",
    "cp950": "我的包裹到現在還沒有收到， 請把錢退回到我的銀行卡， 因為快遞公司一直沒有人接電話。",
    "cp949": "택배가 아직 도착하지 않았습니다. 주문을 취소하고 카드로 환불해 주시기 바랍니다.",
    "utf-16-le": "Посылка не пришла вовремя, и я прошу вернуть деньги",
    "utf-16-be": "The parcel never reached Zürich, so please refund it",
    "utf-32": "我的包裹 never arrived 😀",
}
SENTENCES |= {"cp737": SENTENCES["cp1253"], "cp862": SENTENCES["cp1255"], "cp720": SENTENCES["cp1256"]}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_an_encoding_is_found(tmp_path, encoding):
    words = SENTENCES[encoding].split()
    texts = [" ".join([*words[turn:], *words[:turn], str(turn)]) for turn in range(6)]
    content = as_csv([("text", "label"), *zip(texts, "ababab", strict=True)]).encode(encoding)
    assert read_labelled(saved(tmp_path, content)).texts == texts


@pytest.mark.parametrize("encoding", ["iso8859-5", "cp866", "mac-cyrillic", "cp855", "koi8-u"])
def test_russian_in_other_code_pages(tmp_path, encoding):
    content = (INPUTS / "cyrillic.csv").read_bytes().decode("iso8859-5")
    texts = [row[0] for row in csv.reader(content.splitlines())][1:]
    assert read_labelled(saved(tmp_path, content.encode(encoding))).texts == texts


@pytest.mark.parametrize("word", ["café", "£5", "€40", "don’t", "naïve Søren’s piñata à Zürich", "“…”"])
@pytest.mark.parametrize("before", [10, 2_000])
def test_a_few_western_characters_are_windows_1252(tmp_path, word, before):
    content = "text\n" + "The parcel has not arrived yet\n" * before + f"the {word} again\n"
    assert read_texts(saved(tmp_path, content.encode("cp1252")))[-1] == f"the {word} again"


@pytest.mark.parametrize("block", [7, 64, 65])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_characters_and_line_ends_survive_the_edges_of_blocks(tmp_path, monkeypatch, block, encoding):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    path = saved(tmp_path, as_csv([["text"], *([text] for text, _ in ROWS)]).encode(encoding))
    assert read_texts(path) == [text for text, _ in ROWS]


def test_past_an_ascii_sample_utf_8_is_read_and_anything_else_names_the_option(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 16)
    content = "plain words\n" * 500 + "a café’s bill\n"
    assert read_texts(saved(tmp_path, content))[-1] == "a café’s bill"
    path = saved(tmp_path, content.encode("cp1252"))
    with pytest.raises(UserError, match=r"Line 501 .* not valid UTF-8.*--encoding"):
        read_texts(path)
    assert read_texts(path, ReadOptions(encoding="cp1252"))[-1] == "a café’s bill"


def test_a_word_is_the_same_with_separate_accents_or_in_colour(tmp_path):
    assert read_texts(saved(tmp_path, "text\ncafe\u0301\n\x1b[32mgreen\x1b[0m\n")) == ["café", "green"]


@pytest.mark.parametrize("name", ["klingon", "base64", ""])
def test_an_unknown_encoding(name):
    with pytest.raises(UserError, match="--encoding"):
        ReadOptions(encoding=name)


def lines_of(sentence, count=6):
    return "".join(f"{sentence} {n}\n" for n in range(count))


@pytest.mark.parametrize("language", ["cp1252", "cp1250", "cp1251", "cp1255", "cp932", "gb18030"])
@pytest.mark.parametrize("line", [1, 7])
def test_utf_8_with_one_damaged_byte_is_refused_at_its_line(tmp_path, language, line):
    lines = lines_of(SENTENCES[language]).encode().splitlines(keepends=True)
    lines.insert(line - 1, "Größe".encode()[:3] + b"\n")
    with pytest.raises(UserError, match=f"Line {line} .* not valid UTF-8"):
        read_texts(saved(tmp_path, b"".join(lines)))


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "cp1251"])
@pytest.mark.parametrize("counts", [(2, 40), (40, 2)])
def test_two_encodings_in_one_file_are_refused_where_they_meet(tmp_path, monkeypatch, encoding, counts):
    first, second = (lines_of(SENTENCES[encoding], count) for count in counts)
    for block in (1 << 18, 100):  # With small blocks, the second kind may begin after the sample.
        monkeypatch.setattr(source, "BLOCK_BYTES", block)
        for content in (first.encode() + second.encode(encoding), first.encode(encoding) + second.encode()):
            with pytest.raises(UserError, match=f"[Ll]ine {counts[0] + 1} .*--encoding"):
                read_texts(saved(tmp_path, content, "a.txt"))


@pytest.mark.parametrize("encoding", ["cp1250", "iso8859-2", "cp1251", "cp1254", "cp932"])
@pytest.mark.parametrize("end", ["\n", " "])
def test_a_code_page_whose_first_accent_comes_late(tmp_path, encoding, end):
    content = f"The parcel has not arrived yet{end}" * 2_000 + lines_of(SENTENCES[encoding])
    path = saved(tmp_path, content.encode(encoding))
    assert read_texts(path, ReadOptions(format="lines")) == content.splitlines()


@pytest.mark.parametrize("block", [1 << 18, 1_000])
@pytest.mark.parametrize("places", [(0, 90, 199), (50,), (20, 21, 140)])
def test_a_few_scattered_lines_may_be_utf_8_by_chance(tmp_path, monkeypatch, block, places):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    lines = [f"{SENTENCES['cp1252']} {n}" for n in range(200)]
    for place in places:
        lines[place] = f"You have won Â£{place} at the cafÃ©"
    assert read_texts(saved(tmp_path, "\n".join(["text", *lines]).encode("cp1252"))) == lines


def test_a_run_of_utf_8_between_two_of_a_code_page_is_refused(tmp_path):
    outer, inner = lines_of(SENTENCES["cp1252"], 40).encode("cp1252"), lines_of(SENTENCES["cp1252"], 8)
    with pytest.raises(UserError, match="line 41 is"):
        read_texts(saved(tmp_path, outer + inner.encode() + outer, "a.txt"))
