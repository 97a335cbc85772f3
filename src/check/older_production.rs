//! What a check assumes when production runs an older Firebird than the baseline, such as 2.5. A
//! failure on the baseline then says nothing of production.

use super::blocked::is_blocked;
use super::findings::Findings;
use crate::firebird::constants::{
    isc_bad_fun_BLR, isc_bad_proc_BLR, isc_check_constraint, isc_dsql_procedure_err,
    isc_dsql_relation_err, isc_except, isc_foreign_key, isc_invalid_blr, isc_no_dup, isc_not_valid,
    isc_not_valid_for_var, isc_protect_sys_tab, isc_unique_key_violation,
};
use crate::firebird::status::RequestFailure;
use crate::results::CheckPart;

/// The words that each major version reserved. No engine of 2.5 can be asked for them.
const RESERVED_SINCE: [(u32, &str); 2] = [
    (
        3,
        "BOOLEAN CORR COVAR_POP COVAR_SAMP DETERMINISTIC FALSE OFFSET OVER RDB$RECORD_VERSION \
         REGR_AVGX REGR_AVGY REGR_COUNT REGR_INTERCEPT REGR_R2 REGR_SLOPE REGR_SXX REGR_SXY \
         REGR_SYY RETURN ROW SCROLL STDDEV_POP STDDEV_SAMP TRUE UNKNOWN VAR_POP VAR_SAMP",
    ),
    (
        4,
        "BINARY DECFLOAT INT128 LATERAL LOCAL LOCALTIME LOCALTIMESTAMP PUBLICATION RDB$ERROR \
         RDB$GET_TRANSACTION_CN RDB$ROLE_IN_USE RDB$SYSTEM_PRIVILEGE RESETTING TIMEZONE_HOUR \
         TIMEZONE_MINUTE UNBOUNDED VARBINARY WINDOW WITHOUT",
    ),
];
/// The application's own rules raise these errors, on every version.
const OWN_RULES: [i64; 7] = [
    isc_except,
    isc_check_constraint,
    isc_not_valid,
    isc_not_valid_for_var,
    isc_no_dup,
    isc_unique_key_violation,
    isc_foreign_key,
];
/// The engine refuses the code itself with these errors, whatever values it gets.
const REFUSED_CODE: [i64; 4] = [
    isc_invalid_blr,
    isc_bad_proc_BLR,
    isc_bad_fun_BLR,
    isc_protect_sys_tab,
];
/// An earlier statement may create the table or the procedure.
const MISSING_OBJECT: [i64; 2] = [isc_dsql_relation_err, isc_dsql_procedure_err];

/// The major version that wrote the source, where that is older than the baseline's.
#[derive(Clone, Copy)]
pub struct OlderProduction {
    pub major: u32,
}

impl OlderProduction {
    pub fn name(self) -> String {
        match self.major {
            ..=2 => "Firebird 2.5 or older".to_owned(),
            major => format!("Firebird {major}.0"),
        }
    }

    /// `word` is in capitals.
    pub fn takes_as_a_name(self, word: &str) -> bool {
        let later = RESERVED_SINCE
            .iter()
            .filter(|(since, _)| *since > self.major);
        let mut words = later.flat_map(|(_, words)| words.split(' '));
        words.any(|reserved| reserved == word)
    }

    /// Whether a statement that no engine prepares is taken to work in production.
    pub fn prepares_in_spite_of(self, failure: &RequestFailure) -> bool {
        !is_blocked(failure) && !failure.status.has_any(&MISSING_OBJECT)
    }

    /// Whether a call that fails on every engine is taken to work in production.
    pub fn runs_in_spite_of(self, failure: &RequestFailure, has_made_up_values: bool) -> bool {
        let status = &failure.status;
        let is_refused_code = status.has_any(&REFUSED_CODE) || status.unknown_token().is_some();
        self.prepares_in_spite_of(failure)
            && !status.has_any(&OWN_RULES)
            && (is_refused_code || !has_made_up_values)
    }

    pub fn list_what_is_unchecked(self, findings: &mut Findings) {
        let reason = format!(
            "there was no true baseline: {} wrote the source, and fblab ran {} in its place. \
             Values, types, plans and the order of rows that changed between those two are not \
             checked, nor are calls that fail on both engines with made-up values",
            self.name(),
            findings.baseline
        );
        let database = findings.database.clone();
        findings.partly_checked(CheckPart::Baseline, &database, &reason, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_a_name_until_the_version_that_reserved_it() {
        let words = ["OFFSET", "OVER", "LOCAL", "SELECT"];
        let names_in = |major| words.map(|word| OlderProduction { major }.takes_as_a_name(word));
        assert_eq!(names_in(2), [true, true, true, false]);
        assert_eq!(names_in(3), [false, false, true, false]);
    }
}
