from geo_site.bench.search.evidence import halves_of
from geo_site.bench.search.question_sets import Question, Text


def test_the_halves_share_no_subject_and_an_unrelated_questions_subject_is_absent():
    texts = [Text(str(number), f"Subject {number // 3}", "Text") for number in range(36)]
    questions = [Question(text.title, {text.id: 1}) for text in texts]
    subjects = []
    for half in halves_of(texts, questions, 99):
        present, absent = {text.title for text in half.texts}, {each.text for each in half.unrelated}
        assert {each.text for each in half.answerable} == present
        assert (len(present), len(absent)) == (4, 2)
        subjects += [*present, *absent]
    assert len(set(subjects)) == 12
