// Beside the keywords, these are the names that CUDA 13.0 and glibc 2.36 would not let a namespace
// have. Only the best known of their upper-case macros are here.
#include "spec/names/reserved_names.hpp"

#include <set>

#include "support/text.hpp"

namespace mmagen {
namespace {

constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
    "char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unsigned using virtual void volatile wchar_t while xor xor_eq ";

/// Each has a sibling for every float type, as sin has sinf.
constexpr std::string_view mathematics =
    "acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh cospi "
    "cyl_bessel_i0 cyl_bessel_i1 drem erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs "
    "fdim fdivide finite floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num "
    "fmaxmag fmin fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod frexp fromfp "
    "fromfpx gamma getpayload hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llogb llrint llround "
    "log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nextdown nexttoward "
    "nextup norm norm3d norm4d normcdf normcdfinv pow rcbrt remainder remquo rhypot rint rnorm "
    "rnorm3d rnorm4d round roundeven rsqrt scalb scalbln scalbn setpayload setpayloadsig "
    "significand sin sincos sincospi sinh sinpi sqrt tan tanh tgamma totalorder totalordermag "
    "trunc ufromfp ufromfpx y0 y1 yn ";

constexpr std::string_view others =
    "BIG_ENDIAN BUFSIZ BYTE_ORDER CLOCKS_PER_SEC Dl_info Dl_serinfo Dl_serpath EOF EXIT_FAILURE "
    "EXIT_SUCCESS FILE INFINITY LITTLE_ENDIAN L_ctermid L_cuserid L_tmpnam NAN NULL PATH_MAX "
    "P_tmpdir RAND_MAX TIME_UTC a64l abort abs aligned_alloc all alloca any arc4random "
    "arc4random_buf arc4random_uniform asctime asctime_r asprintf assert assert_perror "
    "at_quick_exit atexit atof atoi atol atoll ballot basename bcmp bcopy be16toh be32toh be64toh "
    "blockDim blockIdx bsearch bzero calloc canonicalize_file_name cl_context_flags "
    "cl_context_flags_enum cl_event_flags cl_event_flags_enum clearenv clearerr clock clock64 "
    "clock_adjtime clock_getcpuclockid clock_getres clock_gettime clock_nanosleep clock_settime "
    "clone ctermid ctime ctime_r cudalibraryHostUniversalFunctionAndDataTable cuserid dadd daddl "
    "daylight ddivl dfmal difftime dim3 div dl_find_object dladdr dladdr1 dlclose dlerror dlinfo "
    "dlmopen dlopen dlsym dlvsym dmul dmull double2int double2ll double2uint double2ull dprintf "
    "drand48 drand48_data drand48_r dsqrtl dsub dsubl dysize ecvt ecvt_r encode_tensor_map "
    "erand48 erand48_r errno exit explicit_bzero fadd faddl fclose fcloseall fcvt fcvt_r fd_mask "
    "fd_set fdiv fdivl fdopen feof ferror fflush ffma ffmal ffs ffsl ffsll fgetc fgetpos "
    "fgetpos64 fgets fileno find_encoder float2double flockfile fmemopen fmul fmull fopen fopen64 "
    "fopencookie fpclassify fprintf fputc fputs fread free freopen freopen64 fscanf fseek fseeko "
    "fseeko64 fsetpos fsetpos64 fsqrt fsqrtl fsub fsubl ftell ftello ftello64 ftrylockfile "
    "funlockfile fwrite gcvt getc getchar getcpu getdate getdate_err getdate_r getdelim getenv "
    "getline getloadavg getpt getsubopt getw gmtime gmtime_r grantpt gridDim half htobe16 htobe32 "
    "htobe64 htole16 htole32 htole64 index initstate initstate_r int2double isalnum isalnum_l "
    "isalpha isalpha_l isascii isascii_l isblank isblank_l iscanonical iscntrl iscntrl_l isctype "
    "isdigit isdigit_l iseqsig isfinite isgraph isgraph_l isgreater isgreaterequal isless "
    "islessequal islessgreater islower islower_l isnormal isprint isprint_l ispunct ispunct_l "
    "issignaling isspace isspace_l issubnormal isunordered isupper isupper_l isxdigit isxdigit_l "
    "iszero itimerspec jrand48 jrand48_r l64a labs lcong48 lcong48_r ldiv le16toh le32toh le64toh "
    "lgamma_r lgammaf32_r lgammaf32x_r lgammaf64_r lgammaf64x_r lgammaf_r lgammal_r "
    "libraryPropertyType link_map linux ll2double llabs lldiv llmax llmin localtime localtime_r "
    "lrand48 lrand48_r main make_cudaExtent make_cudaPitchedPtr make_cudaPos malloc "
    "math_errhandling max mblen mbstowcs mbtowc memccpy memchr memcmp memcpy memfrob memmem "
    "memmove mempcpy memrchr memset min mkdtemp mkostemp mkostemp64 mkostemps mkostemps64 mkstemp "
    "mkstemp64 mkstemps mkstemps64 mktemp mktime mmagen mmagen_code mmagen_count_multiprocessors "
    "mmagen_cuda mmagen_driver mmagen_encoder mmagen_enqueue mmagen_find mmagen_find_encoder "
    "mmagen_handles mmagen_hip mmagen_image mmagen_kernel mmagen_load mmagen_most_devices "
    "mmagen_prepare mmagen_ready_device mrand48 mrand48_r nanosleep nrand48 nrand48_r nv nvcuda "
    "obstack obstack_printf obstack_vprintf offsetof on_exit open_memstream pclose perror popen "
    "posix_memalign posix_openpt printf pselect ptsname ptsname_r putc putchar putenv puts putw "
    "qecvt qecvt_r qfcvt qfcvt_r qgcvt qsort qsort_r quick_exit rand rand_r random random_data "
    "random_r rawmemchr read realloc reallocarray realpath remove rename renameat renameat2 "
    "rewind rindex rpmatch scanf secure_getenv seed48 seed48_r select setbuf setbuffer setenv "
    "setlinebuf setns setstate setstate_r setvbuf sigabbrev_np sigdescr_np sigevent signal "
    "signbit signgam snprintf sprintf srand srand48 srand48_r srandom srandom_r sscanf "
    "status_launch_failed status_null_argument status_ok status_short_stride status_unaligned "
    "status_wrong_device status_wrong_size std stderr stdin stdout stpcpy stpncpy strcasecmp "
    "strcasecmp_l strcasestr strcat strchr strchrnul strcmp strcoll strcoll_l strcpy strcspn "
    "strdup strdupa strerror strerror_l strerror_r strerrordesc_np strerrorname_np strfromd "
    "strfromf strfromf32 strfromf32x strfromf64 strfromf64x strfroml strfry strftime strftime_l "
    "strlen strncasecmp strncasecmp_l strncat strncmp strncpy strndup strndupa strnlen strpbrk "
    "strptime strptime_l strrchr strsep strsignal strspn strstr strtod strtod_l strtof strtof32 "
    "strtof32_l strtof32x strtof32x_l strtof64 strtof64_l strtof64x strtof64x_l strtof_l strtok "
    "strtok_r strtol strtol_l strtold strtold_l strtoll strtoll_l strtoq strtoul strtoul_l "
    "strtoull strtoull_l strtouq strverscmp strxfrm strxfrm_l syncthreads_and syncthreads_count "
    "syncthreads_or system tempnam tensor_map_encoder threadIdx time timegm timelocal "
    "timer_create timer_delete timer_getoverrun timer_gettime timer_settime timespec timespec_get "
    "timespec_getres timeval timex timezone tm tmpfile tmpfile64 tmpnam tmpnam_r toascii "
    "toascii_l tolower tolower_l toupper toupper_l tzname tzset u_char u_int u_long u_short uint "
    "uint2double ull2double ullmax ullmin ulong umax umin ungetc unix unlockpt unsetenv unshare "
    "ushort va_list valloc vasprintf vdprintf vfprintf vfscanf vprintf vscanf vsnprintf vsprintf "
    "vsscanf warpSize wcstombs wctomb write ";

/// No included header declares these, but a launcher would take their place in the program.
constexpr std::string_view system_calls =
    "accept access bind brk close connect dup fcntl fork fstat ioctl kill link listen lseek mkdir "
    "mmap munmap open pause pipe poll raise recv send sleep socket stat sync sysconf unlink wait ";

constexpr auto families = std::to_array<std::string_view>({
    "__|_t$|_unlocked$|^MMAGEN_|^(pthread|PTHREAD|sched|SCHED|RTLD|CLONE|CLOCK|SEEK|FP|FD|ADJ|NVCL)"
    "_",
    "^(cuda|cu|hip|atomic)[A-Z]|^CU[a-z_]|^CUDA(RT)?_[A-Z0-9_]+$|^(tex|surf)([123]D|Cubemap)",
    "^(make_)?(u?(char|short|int|long|longlong)|float|double|half)[1-4](_(16|32)a)?$",
    "^(U?(INT(MAX|PTR|_FAST|_LEAST)?[0-9]*|CHAR|SHRT|LL?ONG)|[SW]CHAR|SIZE|PTRDIFF)_(MIN|MAX|WIDTH|"
    "C|BIT)$",
    "^M_(E|LN|LOG|PI|SQRT|[12]_)[A-Z0-9_]*(f|l|f[0-9]+x?)?$|^HUGE_VAL|^f(32|64)x?(add|sub|mul|div|"
    "fma|sqrt)f",
    "^mmagen_(cuda|hip)_(attribute|config|current_device|driver|launch|load|multiprocessors|open|"
    "option|succeeded|suits)$",
});

}  // namespace

bool is_reserved(const std::string& name) {
  static const std::set<std::string> words = [] {
    std::set<std::string> all;
    for (const std::string& word : split(formatted("{}{}{}", keywords, others, system_calls), " "))
      all.insert(word);
    for (const std::string& word : split(mathematics, " ")) {
      for (const char* type : {"", "f", "l", "f32", "f64", "f128", "f32x", "f64x"})
        all.insert(word + type);
    }
    return all;
  }();
  static const std::string pattern = join(texts(families), "|");
  return words.contains(name) || find_match(name, pattern);
}

bool is_reserved_for_fields(const std::string& name) {
  constexpr std::string_view others_in_lower_case =
      "__|^(u?int[0-9]+_t|size_t|errno|linux|unix|std(in|out|err)|math_errhandling|sched_priority)"
      "$";
  return contains(split(keywords, " "), name) || find_match(name, others_in_lower_case) ||
         (name != lower_case(name) && is_reserved(name));
}

}  // namespace mmagen
