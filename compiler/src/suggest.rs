//! Finds the name that a misspelt one was probably meant to be.

/// A hint that names the closest of `known`, if one is close enough to be a slip of the keyboard.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let name = name.to_lowercase();
    let distances = known.into_iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    let (distance, closest) = distances.min()?;
    (distance <= name.len().div_ceil(3)).then(|| format!("did you mean `{closest}`?"))
}
