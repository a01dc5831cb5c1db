//! What the example team works on, round after round.

pub struct Feature {
    pub name: &'static str,
    pub folder: &'static str,
    /// What the frontend asks the backend, and the answer.
    pub question: [&'static str; 2],
    pub change: &'static str,
    pub lesson: &'static str,
}

pub const FEATURES: [Feature; 4] = [
    Feature {
        name: "order filters",
        folder: "orders",
        question: [
            "Can I filter by **several** states at once?",
            "Yes: repeat the parameter, as in `?state=paid&state=sent`.",
        ],
        change: "`GET /orders` takes `state` and `since`.",
        lesson: "Filters on orders need the index on (customer, state, placed_at).",
    },
    Feature {
        name: "wish lists",
        folder: "wishes",
        question: ["What happens to a wish when its book goes out of print?", "It stays, with `available: false`."],
        change: "New: `GET /wishes` and `PUT /wishes/{isbn}`.",
        lesson: "An ISBN is stored as 13 digits with no hyphens.",
    },
    Feature {
        name: "gift cards",
        folder: "gifts",
        question: ["May a card pay for part of an order?", "Yes. The order then has two entries under `payments`."],
        change: "An order's `payment` becomes a list, `payments`.",
        lesson: "A gift card's balance is reserved at checkout and taken when the order ships.",
    },
    Feature {
        name: "stock alerts",
        folder: "stock",
        question: ["How soon does a restock show on the page?", "Within a minute; the count is cached that long."],
        change: "`GET /books/{isbn}` now has `in_stock`.",
        lesson: "The warehouse feed repeats rows, so imports must be idempotent.",
    },
];

/// Each worker, what its task says before the feature's name, the root of its files, and its plan.
pub const JOBS: [(&str, &str, &str, [&str; 4]); 4] = [
    (
        "backend",
        "Build the API for",
        "src",
        ["Design the tables", "Write the handlers", "Cover the edge cases", "Document the routes"],
    ),
    (
        "frontend",
        "Build the pages for",
        "web",
        ["Lay out the page", "Call the API", "Handle empty and error states", "Check it on a phone"],
    ),
    ("tester", "Test", "tests", ["List the cases", "Write the tests", "Run them on staging", "Report what failed"]),
    (
        "writer",
        "Write the help page for",
        "help",
        ["Read the changes", "Draft the page", "Take screenshots", "Check the links"],
    ),
];
