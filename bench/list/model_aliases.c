#include "bench/list/model_aliases.h"

#include "lib/libc.h"
#include "lib/parse.h"

/* A set, or a hybrid's sets without their suffixes, and then its space-separated aliases. */
static const char *const aliases[][2] = {
    {"nehalemep", "nhm"},
    {"sandybridge", "snb"},
    {"jaketown", "sandybridgeep sandybridgex snbep jkt"},
    {"ivybridge", "ivb"},
    {"ivytown", "ivybridgeep ivybridgex ivbep ivt"},
    {"haswell", "hsw"},
    {"haswellx", "haswellep hswep hsx"},
    {"broadwell", "bdw"},
    {"broadwellx", "broadwellep bdwep bdx"},
    {"skylake", "kabylake coffeelake cometlake whiskeylake amberlake skl kbl cfl cml"},
    {"skylakex", "skylakesp skylakeserver skylakeavx512 skx"},
    {"cascadelakex", "cascadelakesp cooperlake clx cpx"},
    {"icelake", "icelakeclient sunnycove icl"},
    {"icelakex", "icelakesp icelakeserver icx"},
    {"tigerlake", "willowcove tgl"},
    {"rocketlake", "cypresscove rkl"},
    {"sapphirerapids", "spr"},
    {"emeraldrapids", "emr"},
    {"graniterapids", "graniterapidsd gnr"},
    {"diamondrapids", "panthercove dmr"},
    {"alderlake", "raptorlake adl rpl"},
    {"alderlake-p", "goldencove raptorcove adlglc"},
    {"alderlake-e", "gracemont adlgrt"},
    {"alderlaken", "twinlake amstonlake"},
    {"meteorlake", "arrowlakeu mtl"},
    {"meteorlake-p", "redwoodcove"},
    {"meteorlake-e", "crestmont"},
    {"lunarlake", "lnl"},
    {"lunarlake-p", "lioncove"},
    {"lunarlake-e", "skymont"},
    {"arrowlake", "arrowlakes arrowlakeh arl"},
    {"pantherlake", "wildcatlake ptl"},
    {"pantherlake-p", "cougarcove"},
    {"pantherlake-e", "darkmont"},
    {"novalake", "nvl"},
    {"novalake-p", "coyotecove"},
    {"novalake-e", "arcticwolf"},
    {"bonnell", "saltwell"},
    {"silvermont", "airmont baytrail slm"},
    {"goldmont", "apollolake denverton glm"},
    {"goldmontplus", "geminilake glp"},
    {"elkhartlake", "tremont jasperlake"},
    {"sierraforest", "srf"},
    {"clearwaterforest", "cwf"},
    {"knightslanding", "knightsmill knl knm"},
    {"zen1", "amdzen1 znver1 zen+ naples summitridge pinnacleridge ravenridge picasso"},
    {"zen2", "amdzen2 znver2 rome matisse renoir castlepeak"},
    {"zen3", "amdzen3 znver3 zen3+ milan milanx vermeer cezanne rembrandt chagall"},
    {"zen4", "amdzen4 znver4 zen4c genoa genoax bergamo siena raphael phoenix hawkpoint stormpeak"},
    {"zen5", "amdzen5 znver5 zen5c turin graniteridge strixpoint strixhalo krackanpoint"},
    {"zen6", "amdzen6 znver6 zen6c venice"},
    {"cortex-a57-a72", "graviton graviton1"},
    {"neoverse-n1", "graviton2 altra amperealtra"},
    {"neoverse-v1", "graviton3"},
    {"neoverse-n2-v2", "graviton4 grace axion cobalt100 yitian710"},
};

/* Returns true if `alias` is one of the space-separated `words`, followed by `suffix`. */
static bool is_listed(const char *alias, const char *words, const char *suffix)
{
    for (size_t length; *words; words += length + strspn(words + length, " ")) {
        length = strcspn(words, " ");
        if (strncasecmp(alias, words, length) == 0 && strcasecmp(alias + length, suffix) == 0)
            return true;
    }
    return false;
}

bool model_alias_has_set(const char *alias, const char *set_name)
{
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
        size_t length = strlen(aliases[i][0]);
        if (strncmp(set_name, aliases[i][0], length) != 0)
            continue;
        const char *suffix = set_name + length;
        if ((!*suffix || *suffix == '-') && is_listed(alias, aliases[i][1], ""))
            return true;
        if (*suffix == '-' && is_listed(alias, aliases[i][1], suffix + 1))
            return true;
    }
    return false;
}
