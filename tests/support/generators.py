"""Seeded generators of documents, queries and filters. Word frequencies follow Zipf's law."""

import itertools
import random

import corymb as cb
from corymb._analysis.synonyms import Rule

WORDS = [f"w{rank}" for rank in range(600)]
WORD_CUMULATIVE_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


class CatalogGenerator:
    """Generates product rows and bag-of-words queries over the synthetic terms in `WORDS`."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def generate_words(self, count):
        return " ".join(self.random.choices(WORDS, cum_weights=WORD_CUMULATIVE_WEIGHTS, k=count))

    def generate_path(self):
        return "/".join(self.random.choices("aaabbc", k=self.random.randint(1, 4)))

    def generate_category_value(self):
        paths = [self.generate_path() for _ in range(self.random.randint(1, 3))]
        path_weights = {path: self.random.choice([0.25, 1, 1, 3]) for path in paths}
        return self.random.choice([paths[0], paths[0], tuple(paths[0].split("/")), paths, path_weights])

    def generate_row(self, id, mean_length=12):
        """Any field except `id` may be missing. `mean_length` is the mean word count of `body`."""
        row = {
            "title": self.generate_words(self.random.randint(0, 4)),
            "body": self.generate_words(int(self.random.expovariate(1 / mean_length))),
            "notes": [self.generate_words(2) for _ in range(self.random.randint(0, 2))],
            "category": self.generate_category_value(),
            "price": self.random.randrange(1000),
        }
        return {"id": id, **{name: value for name, value in row.items() if self.random.random() < 0.9}}

    def generate_rows(self, ids, mean_length=12):
        return [self.generate_row(id, mean_length) for id in ids]

    def generate_query_text(self):
        """Returns a mix of frequent, rare, repeated and occasionally out-of-vocabulary words."""
        rare_words = self.random.choices([*WORDS, "unknown"], k=self.random.randint(0, 2))
        return " ".join([self.generate_words(self.random.choice([0, 1, 1, 2, 3, 5, 12, 40])), *rare_words])

    def generate_category_query(self):
        path = self.generate_path() + self.random.choice(["", "", "/unknown"])
        return cb.Category(path, widen=self.random.choice([None, 0, 1, 2]))

    def generate_filter(self):
        price = cb.F("price")
        return self.random.choice(
            [
                None,
                None,
                None,
                price < 5,
                price < 100,
                price != 7,
                ~price.exists(),
                cb.Match(self.generate_words(1)),
            ]
        )


STEMS = "cart card carp car rock lock horse house hose table cable portable comfortable bed été жарко 1024"
INFLECTED_WORDS = [stem + suffix for suffix in ("", "s", "ing", "ed", "let") for stem in STEMS.split()]
VOCABULARY = ["the", INFLECTED_WORDS[0], "of", *INFLECTED_WORDS[1:], "theory", "offer", "a"]
VOCABULARY_CUMULATIVE_WEIGHTS = list(
    itertools.accumulate(1 / rank**1.3 for rank in range(2, len(VOCABULARY) + 2))
)


class TextGenerator(CatalogGenerator):
    """Generates text for phrase, fuzzy, prefix and synonym queries.

    The vocabulary is small, so phrases recur. It has stop words, inflections and words that are
    one edit apart.
    """

    def generate_words(self, count):
        return " ".join(self.random.choices(VOCABULARY, cum_weights=VOCABULARY_CUMULATIVE_WEIGHTS, k=count))

    def generate_word(self):
        return self.random.choice([self.generate_words(1), self.random.choice(VOCABULARY)])

    def add_typo(self, word):
        offset, letter = self.random.randrange(len(word)), self.random.choice("aeclrsé")
        head, tail = word[:offset], word[offset:]
        return self.random.choice(
            [
                head + letter + tail,
                head + letter + tail[1:],
                head + tail[1::-1] + tail[2:],
                head + tail[1:] or word,
            ]
        )

    def generate_text_with_typos(self):
        words = [self.generate_word() for _ in range(self.random.choice([1, 1, 2, 2, 3, 4, 9]))]
        for _ in range(2):
            words = [self.add_typo(word) if self.random.random() < 0.2 else word for word in words]
        return " ".join(words)

    def generate_synonyms(self):
        def generate_texts(count):
            return [
                self.random.choice(
                    [
                        self.generate_word(),
                        self.generate_word(),
                        self.generate_words(2),
                        self.generate_words(3),
                    ]
                )
                for _ in range(count)
            ]

        replacement_rule = Rule(tuple(generate_texts(1)), tuple(generate_texts(2)), replaces=True)
        return cb.Synonyms(
            [
                generate_texts(3),
                generate_texts(2),
                {text: generate_texts(2) for text in generate_texts(3)},
                replacement_rule,
            ]
        )

    def generate_fields(self):
        return self.random.choice([None, None, None, ["title"], ["body", "notes"]])

    def generate_match(self):
        text, draw_uniform = self.generate_text_with_typos(), self.random.random
        prefix = draw_uniform() < 0.4
        return cb.Match(
            text[: -self.random.randint(1, 3)] if prefix and draw_uniform() < 0.7 else text,
            fields=self.generate_fields(),
            require=self.random.choice(["any", "any", "all", "all", 2, 3]),
            fuzzy=self.random.choice([False, False, False, True, "always"]),
            prefix=prefix,
            synonyms=self.generate_synonyms() if draw_uniform() < 0.4 else None,
        )

    def generate_phrase(self):
        text = self.generate_words(self.random.choice([1, 2, 2, 3, 3, 5]))
        return cb.Phrase(text, fields=self.generate_fields(), slop=self.random.choice([0, 0, 1, 2, 6]))

    def generate_clause(self):
        return self.random.choice(
            [self.generate_match, self.generate_match, self.generate_phrase, self.generate_category_query]
        )()

    def generate_query(self):
        if self.random.random() < 0.7:
            return self.random.choice([self.generate_match, self.generate_match, self.generate_phrase])()
        return sum(
            self.random.choice([1, 1, 0.3, 5, -0.5]) * self.generate_clause()
            for _ in range(self.random.randint(2, 3))
        )

    def generate_filter(self):
        return self.generate_clause() if self.random.random() < 0.15 else super().generate_filter()


COMPOUND_PIECES = (
    "wi fi otter box a the blue fox 16 gb café cafe t shirt data base 2.5 c rad kinder fahrrad".split()
)


class CompoundGenerator(TextGenerator):
    """Generates text in which a few words are joined, split, capitalized and punctuated in many ways."""

    def generate_word(self):
        first = self.random.randrange(len(COMPOUND_PIECES) - 2)
        pieces = COMPOUND_PIECES[first : first + self.random.choice([1, 1, 1, 2, 2, 3])]
        if self.random.random() < 0.25:
            pieces = [piece.capitalize() for piece in pieces]
        word = self.random.choice([" ", " ", "", "", "-", "-", "_", "&", ".", "'"]).join(pieces)
        return word + self.random.choice([*[""] * 12, "s", "'s", "++", "-x4"])

    def generate_words(self, count):
        return " ".join(self.generate_word() for _ in range(count))
