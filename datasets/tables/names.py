"""What people call their columns. A name is only evidence: a header in any language is found by its shape."""

import re
import unicodedata


def fold(name: str) -> str:
    """A name without case, accents or punctuation, so that `Review_Text` and `reviewText ` are one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    plain = "".join(c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", plain.casefold()))


def _names(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


TEXT = _names(
    """text texts message messages body content comment comments review reviews description sentence sentences
    document tweet tweets utterance utterances patterns feedback abstract narrative sms
    texte texto testo tekst teksti szöveg metin nachricht kommentar inhalt beschreibung commentaire contenu
    mensaje comentario contenido descripción mensagem conteúdo descrição messaggio commento bericht treść
    wiadomość yorum mesaj текст сообщение отзыв комментарий κείμενο نص النص متن טקסט पाठ ข้อความ
    文本 内容 內容 评论 評論 正文 テキスト 本文 文章 텍스트 내용 본문"""
)
PLAIN_LABEL = _names("label labels class target y gold")
LABEL = PLAIN_LABEL | _names(
    """category categories classification topic intent sentiment genre tag tags cats emotion polarity
    kategorie klasse thema étiquette catégorie classe etiqueta categoría clase rótulo etichetta kategori
    kategoria etykieta luokka címke etiket sınıf метка категория класс тема κατηγορία تصنيف التصنيف فئة الفئة
    برچسب קטגוריה श्रेणी หมวดหมู่ 标签 標籤 类别 類別 分类 分類 ラベル カテゴリ カテゴリー 레이블 라벨 분류"""
)
ID = _names("id no nr num number index idx key uuid guid")
TALLY = _names("count votes annotator annotators raters")
SPLITS = _names("train training test testing val valid validation dev")
_RANKED = " ".join(f"prediction_{rank} confidence_{rank}" for rank in range(2, 100))
OUR_OUTPUT = _names(f"prediction confidence known_words explanation input_prediction {_RANKED}")
_OTHER = _names("title subject headline question answer query date name")


def is_known(cell: str) -> bool:
    """Whether the cell is a usual name for a column, such as `text`, `Ticket ID` or `label_name`."""
    if len(cell) > 40:
        return False
    words = fold(cell).split()
    if len(words) == 2 and (" " not in cell.strip() or words[1] in ("id", "text", "label", "category")):
        return any(word in TEXT or word in LABEL or word == "id" for word in words)
    return len(words) == 1 and any(words[0] in names for names in (TEXT, LABEL, _OTHER, {"id"}))


def mentions(name: str, names: frozenset[str]) -> bool:
    return not names.isdisjoint(fold(name).split())
