//! Figures as Markdown.

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A missed target is a result like any other, so it does not fail the run.
pub fn against(figure: f64, most: Option<f64>) -> String {
    most.map_or_else(String::new, |most| {
        format!("at most {most}: {}", if figure <= most { "met" } else { "**missed**" })
    })
}

pub fn quantile(figures: &[f64], share: f64) -> f64 {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn median(figures: &[f64]) -> f64 {
    quantile(figures, 0.5)
}

/// The median of the ratios within each round.
pub fn ratio(figures: &[f64], base: &[f64]) -> f64 {
    median(&figures.iter().zip(base).map(|(figure, base)| figure / base).collect::<Vec<_>>())
}
