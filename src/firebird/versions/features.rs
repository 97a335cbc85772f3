//! The features, types, switches and reserved words that came with each major version.

/// Something that one major version brought, and that all later ones have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The API that executes a statement for many rows at once.
    Batches,
    /// The ChaCha plugins for wire encryption.
    ChaCha,
    /// `nbackup -clean_history`.
    CleanHistory,
    /// The table `RDB$CONFIG`.
    ConfigTable,
    /// `gbak -direct_io`.
    DirectIo,
    /// After `RESTART WITH 100`, a sequence next gives 100, and not 101.
    ExactRestarts,
    /// INT128, DECFLOAT and the types with a time zone.
    ExtendedTypes,
    /// The values of `GCPolicy` may have capitals.
    GcPolicyInAnyCase,
    /// `gbak -include_data`.
    IncludeData,
    /// UDFs are off by default, and ib_udf and fbudf are not shipped.
    NoUdfs,
    ParallelWorkers,
    PartialIndices,
    /// The name of an official archive ends in the platform, such as `linux-x64`.
    PlatformInArchiveName,
    /// Early snapshots lack them. `SystemTables` has the engine's own answer.
    Schemas,
    /// `TempCacheLimit` applies to each database, and not to the process.
    TempCachePerDatabase,
    /// `SQL SECURITY` of a routine.
    SqlSecurity,
    /// `gbak -zip`.
    ZippedBackups,
}

impl Feature {
    /// The first major version that has the feature.
    pub const fn since(self) -> u32 {
        match self {
            Self::Batches
            | Self::ChaCha
            | Self::CleanHistory
            | Self::ConfigTable
            | Self::ExactRestarts
            | Self::ExtendedTypes
            | Self::GcPolicyInAnyCase
            | Self::IncludeData
            | Self::NoUdfs
            | Self::SqlSecurity
            | Self::TempCachePerDatabase
            | Self::ZippedBackups => 4,
            Self::DirectIo
            | Self::ParallelWorkers
            | Self::PartialIndices
            | Self::PlatformInArchiveName => 5,
            Self::Schemas => 6,
        }
    }

    pub fn is_in(self, major: u32) -> bool {
        major >= self.since()
    }
}

/// The words that each major version reserved. No engine of 2.5 can be asked for them.
const RESERVED_SINCE: [(u32, &str); 3] = [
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
    (
        6,
        "BTRIM CALL CURRENT_SCHEMA GREATEST GROUPS LEAST LISTAGG LTRIM PERCENTILE_CONT \
         PERCENTILE_DISC RTRIM TRUNCATE WITHIN",
    ),
];

/// The words, in capitals, that a version after `from` and up to `to` reserved.
pub fn reserved_between(from: u32, to: u32) -> impl Iterator<Item = &'static str> {
    let crossed = RESERVED_SINCE
        .iter()
        .filter(move |(since, _)| (from + 1..=to).contains(since));
    crossed.flat_map(|(_, words)| words.split(' '))
}

/// Whether a version after `major` reserved a word, which is given in capitals.
pub fn is_reserved_after(major: u32, word: &str) -> bool {
    reserved_between(major, u32::MAX).any(|reserved| reserved == word)
}
