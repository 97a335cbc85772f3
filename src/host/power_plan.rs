//! Names for Windows' power plans and modes. They are in English on every system, so that labs can
//! be compared.

const BALANCED_PLAN: u128 = 0x381b4222_f694_41f0_9685_ff5bb260df2e;
const HIGH_PERFORMANCE_PLAN: u128 = 0x8c5e7fda_e8bf_4a96_9a85_a6e23a8c635c;
const POWER_SAVER_PLAN: u128 = 0xa1841308_3541_4fab_bc81_f71556f20b4a;

const NO_MODE: u128 = 0;
const BEST_EFFICIENCY_MODE: u128 = 0x961cc777_2547_4f9d_8174_7d86181b8a7a;
const BEST_PERFORMANCE_MODE: u128 = 0xded574b5_45a0_4f42_8737_46345c09c238;

/// `plan` and `mode` are GUIDs. `own_name` is what the system calls the plan, in its own language.
pub fn describe(plan: u128, own_name: Option<String>, mode: Option<u128>) -> String {
    let plan = plan_name(plan, own_name);
    match mode {
        None | Some(NO_MODE) => format!("{plan} plan"),
        Some(mode) => format!("{plan} plan, {} mode", mode_name(mode)),
    }
}

fn plan_name(plan: u128, own_name: Option<String>) -> String {
    match plan {
        BALANCED_PLAN => "Balanced".to_owned(),
        HIGH_PERFORMANCE_PLAN => "High performance".to_owned(),
        POWER_SAVER_PLAN => "Power saver".to_owned(),
        _ => match own_name {
            Some(name) => format!("custom \"{name}\""),
            None => format!("{plan:032x}"),
        },
    }
}

fn mode_name(mode: u128) -> String {
    match mode {
        BEST_EFFICIENCY_MODE => "best power efficiency".to_owned(),
        BEST_PERFORMANCE_MODE => "best performance".to_owned(),
        _ => format!("{mode:032x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_plans_have_one_name_in_every_language() {
        assert_eq!(
            describe(
                BALANCED_PLAN,
                Some("Ausbalanciert".into()),
                Some(BEST_PERFORMANCE_MODE)
            ),
            "Balanced plan, best performance mode"
        );
        assert_eq!(
            describe(HIGH_PERFORMANCE_PLAN, None, Some(0)),
            "High performance plan"
        );
        assert_eq!(
            describe(7, Some("Rack".into()), None),
            "custom \"Rack\" plan"
        );
    }
}
