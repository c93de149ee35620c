//! An object's uid, in 16 bytes where it is the UUID that an API server makes.

use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Uid {
    Usual(Uuid),
    Other(Box<str>),
}

impl Uid {
    pub fn new(text: &str) -> Self {
        // A UUID has other spellings too, and the text has to come back as it was.
        let is_spelt_so =
            |uuid: &Uuid| uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()) == text;
        Uuid::try_parse(text)
            .ok()
            .filter(is_spelt_so)
            .map_or_else(|| Self::Other(text.into()), Self::Usual)
    }

    pub fn text(&self) -> String {
        match self {
            Self::Usual(uuid) => uuid.to_string(),
            Self::Other(text) => text.to_string(),
        }
    }
}

#[test]
fn any_uid_comes_back_as_it_was() {
    let usual = "0a1b2c3d-0000-4000-8000-00000000abcd";
    assert!(matches!(Uid::new(usual), Uid::Usual(_)));
    for text in [usual, &usual.to_uppercase(), &usual.replace('-', ""), "", "1"] {
        assert_eq!(Uid::new(text).text(), text);
    }
}
