//! Names for Windows' power plans and modes. They are in English on every system, so that labs can be compared.

const PLANS: [(u128, &str); 3] = [
    (0x381b4222_f694_41f0_9685_ff5bb260df2e, "Balanced"),
    (0x8c5e7fda_e8bf_4a96_9a85_a6e23a8c635c, "High performance"),
    (0xa1841308_3541_4fab_bc81_f71556f20b4a, "Power saver"),
];
const MODES: [(u128, &str); 2] = [
    (0x961cc777_2547_4f9d_8174_7d86181b8a7a, "best power efficiency"),
    (0xded574b5_45a0_4f42_8737_46345c09c238, "best performance"),
];

/// A mode of zero is no mode.
pub fn describe(plan: u128, own_name: Option<String>, mode: Option<u128>) -> String {
    let known = |names: &[(u128, &str)], id: u128| {
        names.iter().find(|(known, _)| *known == id).map(|(_, name)| (*name).to_owned())
    };
    let name = known(&PLANS, plan)
        .or(own_name.map(|name| format!("custom \"{name}\"")))
        .unwrap_or_else(|| format!("{plan:032x}"));
    match mode.filter(|&mode| mode != 0) {
        Some(mode) => format!("{name} plan, {} mode", known(&MODES, mode).unwrap_or_else(|| format!("{mode:032x}"))),
        None => format!("{name} plan"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_plans_have_one_name_in_every_language() {
        assert_eq!(
            describe(PLANS[0].0, Some("Ausbalanciert".into()), Some(MODES[1].0)),
            "Balanced plan, best performance mode"
        );
        assert_eq!(describe(PLANS[1].0, None, Some(0)), "High performance plan");
        assert_eq!(describe(7, Some("Rack".into()), None), "custom \"Rack\" plan");
    }
}
