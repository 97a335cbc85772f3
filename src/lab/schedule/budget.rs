//! Shares what is left of the budget between the open cases.
//!
//! A comparison is judged only at a look, so a round is of use only if the budget also reaches the
//! rounds after it, up to that look.

/// A case whose first look takes more than this share of the budget waits for the others. Four of
/// the six rounds that the default budget allows take less.
const MAX_SHARE_FOR_A_FIRST_LOOK: f64 = 0.7;
/// A look may pass the budget by this part of one round, as the costs are only estimates.
const MAX_OVERRUN: f64 = 0.5;

/// What an open case asks of the budget. All times are seconds.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub case: usize,
    pub next_round: u32,
    pub is_first_look: bool,
    pub spent: f64,
    pub round_cost: f64,
    /// The cost of all its rounds up to its next look.
    pub look_cost: f64,
}

impl Claim {
    fn spent_by_its_look(&self) -> f64 {
        self.spent + self.look_cost
    }
}

/// The case that gets the next round. Among those that the budget can carry, it is the one with the
/// fewest rounds, so that the cases stay interleaved.
pub fn choose(mut claims: Vec<Claim>, budget: f64, spent: f64) -> Option<Claim> {
    claims.sort_by(|a, b| a.spent_by_its_look().total_cmp(&b.spent_by_its_look()));
    let left = budget - spent;
    let spent_on_open: f64 = claims.iter().map(|claim| claim.spent).sum();
    let equal_share = (left + spent_on_open) / claims.len() as f64;

    let first_looks = claims.iter().filter(|claim| {
        claim.is_first_look && claim.spent_by_its_look() <= MAX_SHARE_FOR_A_FIRST_LOOK * budget
    });
    let within_their_share = claims
        .iter()
        .filter(|claim| claim.spent_by_its_look() <= equal_share);
    // With no look in reach, a further round still makes a ratio a little truer.
    let single_rounds = claims
        .iter()
        .filter(|claim| claim.is_first_look && claim.round_cost <= left);

    earliest(affordable_together(first_looks, left))
        .or_else(|| earliest(affordable_together(within_their_share, left)))
        .or_else(|| affordable_together(&claims, left).first().copied())
        .or_else(|| earliest(single_rounds.copied()))
}

fn affordable_together<'a>(
    claims: impl IntoIterator<Item = &'a Claim>,
    mut left: f64,
) -> Vec<Claim> {
    let mut affordable = Vec::new();
    for claim in claims {
        if claim.look_cost <= left + MAX_OVERRUN * claim.round_cost {
            left -= claim.look_cost;
            affordable.push(*claim);
        }
    }
    affordable
}

fn earliest(claims: impl IntoIterator<Item = Claim>) -> Option<Claim> {
    claims
        .into_iter()
        .min_by_key(|claim| (claim.next_round, claim.case))
}
